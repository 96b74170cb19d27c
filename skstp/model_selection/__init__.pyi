from .splits import group_folds as group_folds
from .splits import per_class_split as per_class_split

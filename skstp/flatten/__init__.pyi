from .detector import Detector as Detector
from .flattener import SliceSolution as SliceSolution
from .flattener import UESFlattener as UESFlattener

from .davis import load_davis as load_davis
from .davis import save_davis as save_davis
from .segtrack import load_segtrack as load_segtrack
from .synthetic import make_moving_objects as make_moving_objects
from .ucf101 import load_ucf101_24 as load_ucf101_24
from .ucf_sports import load_ucf_sports as load_ucf_sports
from .xiph import load_xiph as load_xiph

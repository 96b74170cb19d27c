from .applying import apply_review as apply_review
from .reading import read_review as read_review
from .record import KeptTube as KeptTube
from .record import Review as Review

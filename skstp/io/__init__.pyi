from .hierarchies import read_hierarchy as read_hierarchy
from .hierarchies import write_hierarchy as write_hierarchy
from .sources.locating import list_videos as list_videos
from .tubes import read_tubes as read_tubes
from .tubes import write_tubes as write_tubes
from .video import Video as Video
from .video import open_video as open_video
from .video import read_video as read_video

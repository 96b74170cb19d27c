from . import datasets as datasets
from . import io as io
from . import metrics as metrics
from . import model_selection as model_selection
from . import plot as plot
from .flatten.flattener import UESFlattener as UESFlattener
from .hierarchy import Hierarchy as Hierarchy
from .io.models import save_pipeline as save_pipeline
from .presets.loading import load_pipeline as load_pipeline
from .prim.merge import MergeClassifier as MergeClassifier
from .prim.pairs import PairFeatureExtractor as PairFeatureExtractor
from .proposals.proposer import RandomPrimProposer as RandomPrimProposer
from .shots.proposing import propose as propose
from .shots.proposing import propose_shots as propose_shots
from .supervoxels.segmenter import SupervoxelSegmenter as SupervoxelSegmenter
from .tubes import Tubes as Tubes

__version__: str

from . import datasets as datasets
from . import metrics as metrics
from . import model_selection as model_selection
from ._records import Prediction as Prediction
from ._records import Sample as Sample
from .faces import FaceAligner as FaceAligner
from .faces import align_faces as align_faces
from .footage import Enhancement as Enhancement
from .footage import detect_faces as detect_faces
from .footage import enhance as enhance
from .imaging.burst import Burst as Burst
from .imaging.limits import determined_detail as determined_detail
from .imaging.simulate import cubic_spline as cubic_spline
from .imaging.simulate import degrade as degrade
from .imaging.warps import Grid as Grid
from .persistence import load_model as load_model
from .persistence import save_model as save_model
from .pipeline import make_hallucinator as make_hallucinator
from .pipeline import sample_images as sample_images
from .pretrained import load_face_model as load_face_model
from .priors import ParentStructureRegressor as ParentStructureRegressor
from .priors import PatchMixtureRegressor as PatchMixtureRegressor
from .priors import Prior as Prior
from .priors import PyramidFeatures as PyramidFeatures
from .reconstruction import MAPSuperResolver as MAPSuperResolver
from .registration import FrameRegistration as FrameRegistration

__version__: str

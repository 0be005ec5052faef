"""Population optimizers as Optuna samplers. A sampler exported here is also listed in the catalog."""

from cardiopipe.samplers.aoa import AOASampler as AOASampler
from cardiopipe.samplers.dox import DOXSampler as DOXSampler
from cardiopipe.samplers.dragonfly import DragonflySampler as DragonflySampler
from cardiopipe.samplers.gwo import GWOSampler as GWOSampler
from cardiopipe.samplers.hho import HHOSampler as HHOSampler
from cardiopipe.samplers.idox import IDOXSampler as IDOXSampler
from cardiopipe.samplers.sailfish import SailfishSampler as SailfishSampler
from cardiopipe.samplers.sailfish_tunicate import SailfishTunicateSampler as SailfishTunicateSampler
from cardiopipe.samplers.stork import StorkSampler as StorkSampler
from cardiopipe.samplers.tunicate import TunicateSampler as TunicateSampler

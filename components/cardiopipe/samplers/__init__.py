"""Population optimizers as Optuna samplers. A sampler exported here is also listed in the catalog."""

from cardiopipe.samplers.hho import HHOSampler as HHOSampler

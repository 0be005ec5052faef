"""The one list of samplers. Checking a name against it needs no Optuna."""

# Each name's class. It is in the module of `cardiopipe.samplers` that has that name, with _ for -.
SWARM_CLASSES = {
    "hho": "HHOSampler",
    "aoa": "AOASampler",
    "stork": "StorkSampler",
    "dox": "DOXSampler",
    "idox": "IDOXSampler",
    "gwo": "GWOSampler",
    "dragonfly": "DragonflySampler",
    "sailfish": "SailfishSampler",
    "tunicate": "TunicateSampler",
    "sailfish-tunicate": "SailfishTunicateSampler",
}
OPTUNA_CLASSES = {"tpe": "TPESampler", "random": "RandomSampler"}
SAMPLER_NAMES = (*SWARM_CLASSES, *OPTUNA_CLASSES)

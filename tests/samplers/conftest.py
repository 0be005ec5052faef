import optuna
import pytest

from cardiopipe.samplers.catalog import SWARM_SAMPLERS


@pytest.fixture(params=SWARM_SAMPLERS)
def sampler(request):
    """Each sampler class in turn."""
    return SWARM_SAMPLERS[request.param]


@pytest.fixture(autouse=True)
def quiet_optuna():
    level = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    yield
    optuna.logging.set_verbosity(level)

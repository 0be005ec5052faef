"""Where stacks train: on this machine's cores, on its GPU, or on a Dask cluster."""

import pickle
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits

from cardiopipe.core.compute import cluster_address, lacks_extra
from cardiopipe.core.errors import UserError
from cardiopipe.core.parallel import parallel_map
from cardiopipe.models.lightning_loop import has_gpu, shared_trainer

Stack = TypeVar("Stack")
Result = TypeVar("Result")

CONNECT_SECONDS, WORKER_SECONDS = 15, 120


def map_stacks(work: Callable[[Stack], Result], stacks: Sequence[Stack]) -> list[Result]:
    if address := cluster_address():
        return _on_dask(address, work, stacks)
    # Made here, it is inherited by the workers.
    shared_trainer()
    # CUDA does not survive a fork.
    return parallel_map(work, stacks, serial=has_gpu())


def _on_dask(address: str, work: Callable[[Stack], Result], stacks: Sequence[Stack]) -> list[Result]:
    try:
        import cloudpickle
        from distributed import Client
    except ImportError:
        raise lacks_extra("dask") from None
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError):
        raise UserError(
            f"No Dask scheduler answers at {address}. Start it, or set compute.dask to null."
        ) from None
    with client:
        try:
            client.wait_for_workers(1, timeout=WORKER_SECONDS)
        except TimeoutError:
            raise UserError(f"The Dask scheduler at {address} has no worker. Start one.") from None
        # The cohort and the menus travel once, as a task's result, which the cluster can make again if lost.
        shared = client.submit(bytes, cloudpickle.dumps(work), pure=False)
        return client.gather(
            [client.submit(_train, shared, cloudpickle.dumps(stack), pure=False) for stack in stacks]
        )


def _train(work: bytes, stack: bytes) -> Any:
    with threadpool_limits(1):
        return pickle.loads(work)(pickle.loads(stack))

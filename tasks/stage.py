"""The decorator that makes a function a stage."""

from collections.abc import Callable
from typing import ParamSpec

from prefect import Task, task
from prefect.cache_policies import NO_CACHE

from storage.records import Manifest

_Parameters = ParamSpec("_Parameters")


def stage(function: Callable[_Parameters, Manifest]) -> Task[_Parameters, Manifest]:
    """A Prefect task that Prefect never caches: losing its database must lose no work."""
    return task(name=function.__name__, cache_policy=NO_CACHE, persist_result=False)(function)

"""Prometheus metrics. Request metrics are summed over a machine's server processes; the rest come from the store."""

import os
from collections.abc import Iterator

from fastapi import Response
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Counter, Histogram, generate_latest, multiprocess
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from fairshelf.api.routing import Served, router
from fairshelf.common import clock
from fairshelf.common.errors import UnavailableError
from fairshelf.common.keys import Access
from fairshelf.operations import status
from fairshelf.serving.service import Service

_BUCKETS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.5, 2.5)
_OWN = CollectorRegistry()

LATENCY = Histogram(
    "fairshelf_request_seconds", "Time to answer.", ["method", "route", "status"], registry=_OWN, buckets=_BUCKETS
)
SOURCES = Counter(
    "fairshelf_recommendations", "Lists served, personal or the popular fallback.", ["source"], registry=_OWN
)

for_apps = router(Access.APP, "Health")


class _StoreCollector(Collector):
    def __init__(self, service: Service) -> None:
        self._service = service

    def collect(self) -> Iterator[Metric]:
        if loaded := self._service.live.view.loaded:
            info = GaugeMetricFamily("fairshelf_model_info", "The model being served.", labels=["version"])
            info.add_metric([loaded.version], 1)
            yield info
        try:
            activity = status.activity(self._service)
        except UnavailableError:
            yield GaugeMetricFamily("fairshelf_database_up", "Whether the database answers.", 0)
            return
        yield GaugeMetricFamily("fairshelf_database_up", "Whether the database answers.", 1)
        for name, moment in (("model", activity.trained_at), ("last_interaction", activity.last_interaction_at)):
            if moment:
                yield GaugeMetricFamily(
                    f"fairshelf_{name}_age_seconds", "Seconds since.", (clock.now() - moment) / clock.SECOND
                )
        ended = CounterMetricFamily("fairshelf_jobs", "Jobs that have ended.", labels=["kind", "status"])
        for kind, outcome, count in activity.ended_jobs:
            ended.add_metric([kind, outcome], count)
        yield ended


@for_apps.get("/metrics", response_class=Response)
def metrics(service: Served) -> Response:
    """Returns the server's metrics in Prometheus's text format."""
    registry = CollectorRegistry()
    if "PROMETHEUS_MULTIPROC_DIR" in os.environ:
        multiprocess.MultiProcessCollector(registry)
    else:
        registry.register(_OWN)
    registry.register(_StoreCollector(service))
    return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)

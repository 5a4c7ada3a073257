"""The app port, put together."""

from fastapi import FastAPI
from fastapi.telemetry import TelemetryConfig

from ocrserve.frontends.app import exporting, jobs, operating, reading
from ocrserve.frontends.app.page import page_routes
from ocrserve.frontends.app.routing import Services
from ocrserve.frontends.compat import paddlex
from ocrserve.frontends.kserve.http_routes import KServeHttp
from ocrserve.version import __version__

# Left on, FastAPI hands requests to any OpenTelemetry exporter that the environment sets up.
NO_TELEMETRY = TelemetryConfig(tracing=False, metrics=False, logs=False, operation_spans=False, auto_configure=False)


def app_for(services: Services) -> FastAPI:
    page = page_routes(services.door.access)
    own = [*reading.routes, *exporting.routes, *jobs.routes, *operating.routes]
    routes = [*own, *KServeHttp(services.door).operator_routes(), *page]
    # Without a URL for the schema it adds no viewer, which would load scripts from another site.
    app = FastAPI(title="ocrserve", version=__version__, routes=routes, openapi_url=None, telemetry=NO_TELEMETRY)
    app.state.services = services
    return services.door.guarded(app, {"/ocr": paddlex.envelope}, public={route.path for route in page})

"""A client for ocrserve, on either front end, over HTTP or gRPC."""

from ocrserve_client.client import Client
from ocrserve_client.errors import OcrError, UnreachableError
from ocrserve_client.jobs import Job, JobClient
from ocrserve_client.results import (
    Block,
    Cell,
    Detection,
    Document,
    Entity,
    Line,
    Notice,
    Page,
    Pair,
    Recognition,
    Word,
)

__all__ = [
    "Block",
    "Cell",
    "Client",
    "Detection",
    "Document",
    "Entity",
    "Job",
    "JobClient",
    "Line",
    "Notice",
    "OcrError",
    "Page",
    "Pair",
    "Recognition",
    "UnreachableError",
    "Word",
]

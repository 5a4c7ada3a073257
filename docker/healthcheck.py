"""Exit with 0 if the server is ready. It follows the server's variables, and cannot see its flags."""

import os
import ssl
import sys
from contextlib import closing
from http.client import HTTPConnection, HTTPException, HTTPSConnection

LOOPBACK_OF = {"0.0.0.0": "127.0.0.1", "::": "::1"}
ANSWER_SECONDS = 8


def connect() -> HTTPConnection:
    listening = os.environ.get("OCRSERVE_HOST") or "127.0.0.1"
    host, port = LOOPBACK_OF.get(listening, listening), int(os.environ.get("OCRSERVE_APP_PORT") or 5000)
    if not os.environ.get("OCRSERVE_TLS_CERT"):
        return HTTPConnection(host, port, timeout=ANSWER_SECONDS)
    # The certificate names the public host, and nothing secret is sent.
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    if certificate := os.environ.get("OCRSERVE_CLIENT_CERT"):
        context.load_cert_chain(certificate, os.environ.get("OCRSERVE_CLIENT_KEY"))
    return HTTPSConnection(host, port, timeout=ANSWER_SECONDS, context=context)


def main() -> None:
    try:
        with closing(connect()) as connection:
            connection.request("GET", "/v2/health/ready")
            status = connection.getresponse().status
    except (OSError, HTTPException) as error:
        sys.exit(f"No answer: {error}")
    if status != 200:
        sys.exit(f"Not ready: {status}")


if __name__ == "__main__":
    main()

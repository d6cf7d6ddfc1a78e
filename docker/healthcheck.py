"""Fails unless the relay is ready. It follows CONFVFI_PORT and CONFVFI_TLS_CERT, not a file."""

import os
import ssl
import sys
from http.client import HTTPConnection, HTTPSConnection

port = int(os.environ.get("CONFVFI_PORT", "8080"))
if "CONFVFI_TLS_CERT" in os.environ:
    context = ssl.create_default_context()
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE  # it names the public host
    relay = HTTPSConnection("127.0.0.1", port, timeout=4, context=context)
else:
    relay = HTTPConnection("127.0.0.1", port, timeout=4)
relay.request("GET", "/readyz")
sys.exit(relay.getresponse().status != 200)

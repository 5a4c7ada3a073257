"""The KServe v2 protocol of the lightweight server."""

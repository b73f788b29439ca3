"""Clients for the REST APIs of YARN and MapReduce."""

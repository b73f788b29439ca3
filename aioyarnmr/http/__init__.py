"""The one way to Hadoop's servers: connections, identity, failover and errors."""

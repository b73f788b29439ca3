"""What the two runners share: their protocol, the job that they own, and its output."""

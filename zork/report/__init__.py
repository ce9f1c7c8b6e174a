"""Logs, pictures and levels that describe play. No policy reads any of them."""

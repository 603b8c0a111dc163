"""Warrant's speed and size against their targets. Everything it talks to is a loopback server that it starts."""

"""Threads, processes, plug-ins and safe writing. Nothing here knows what a case is."""

"""Recordings: replies to model, tool and HTTP calls, kept in a file so that no request is made twice."""

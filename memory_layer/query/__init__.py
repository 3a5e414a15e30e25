"""Searching and summing up what is stored: cases, buckets, tasks, takeovers and status.

The command line, rqt and MCP all ask through `archive`.
"""

"""HTML pages that are one file and work offline.

Each `*_page` module gathers the data for its template in `pages/`.
"""

"""The two servers, which share `site.py`.

`review`, for staff      staff, desk, concerns, cards
`serve`, for students    students, checking, queue, replies
"""

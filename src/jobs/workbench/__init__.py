"""Work on runbooks that a person starts in the web app, and that outlasts the request.

`builds` writes and corrects programs, and `uploads` applies one to a table of rows. `files` is what both are sent.
"""

"""Work that spans many runs, or outlasts one.

`queue/` holds the runs that wait their turn, which `batch/`, `triggers/` and the web app put there. `service.Service`
starts all that `serve` and `worker` keep going, with `notices/`, `upkeep` and the web app's `workbench/`. `attention`,
`costs` and `doctor` report.
"""

"""The built-in tools for the web: `search.WebSearch` finds pages, and `pages.PageReader` reads one."""

"""The search methods. Each proposes points; `SearchRun` evaluates them and applies the limits."""

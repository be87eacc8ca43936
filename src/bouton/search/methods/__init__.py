"""The search methods. Each proposes points, and leaves the contract to `Run`."""

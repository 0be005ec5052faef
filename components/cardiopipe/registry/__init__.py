"""Model bundles, their versions, and the gate that picks the champion."""

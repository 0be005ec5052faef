"""Echocardiograms: readers, filters, fuzzy segments, networks and the ejection fraction."""

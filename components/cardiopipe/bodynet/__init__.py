"""A simulated wireless body-area network, from the sensors to the base station."""

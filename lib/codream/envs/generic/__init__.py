"""Any gymnasium environment, from its observations or from its rendered images."""

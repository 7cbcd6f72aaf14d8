"""ViZDoom's take_cover scenario."""

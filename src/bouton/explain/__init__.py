"""What a network or a model does inside, as data. Drawing is for `report`."""

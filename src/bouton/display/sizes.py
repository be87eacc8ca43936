"""The size of a picture, apart from the style, which needs Matplotlib."""

# In inches. At this width the text can still be read when a phone shrinks the picture.
SIZE = 4.7, 3.5

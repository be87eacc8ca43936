"""The formats of images, and their files' names. A table's reader needs these without Pillow."""

# Pillow knows more, but hands some of them to other programs.
FORMATS = {
    "PNG": ".png",
    "JPEG": ".jpg .jpeg .jpe .jfif",
    "BMP": ".bmp",
    "GIF": ".gif",
    "TIFF": ".tif .tiff",
    "WEBP": ".webp",
    "PPM": ".pbm .pgm .ppm",
}
SUFFIXES = tuple(sorted(" ".join(FORMATS.values()).split()))


def is_image_name(name: str) -> bool:
    return name.lower().endswith(SUFFIXES)

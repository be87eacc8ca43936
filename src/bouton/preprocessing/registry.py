"""Every preprocessor, by the kind of model file that holds it."""

from bouton.preprocessing.base import Preprocessor
from bouton.preprocessing.images.photos import PhotoPreprocessor
from bouton.preprocessing.images.preprocessor import ImagePreprocessor
from bouton.preprocessing.table import TablePreprocessor

PREPROCESSORS: dict[str, type[Preprocessor]] = {
    own.model_kind: own for own in (TablePreprocessor, ImagePreprocessor, PhotoPreprocessor)
}

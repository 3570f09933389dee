"""The error and the warning that Dualform addresses to its user."""


class InputError(ValueError):
    """The input or a setting cannot be used. The message names the cause and the remedy.

    Examples
    --------
    >>> from dualform import compare
    >>> try:
    ...     compare("digits", test_size=20)
    ... except InputError as error:
    ...     print(error)
    test_size is a share between 0 and 1, such as 0.2, not 20.
    """


class DualformWarning(UserWarning):
    """The work went on, but something about it deserves a look.

    Examples
    --------
    A script that nobody watches can turn every such doubt into an error:

    >>> import warnings
    >>> from dualform import train
    >>> from sklearn.datasets import load_iris
    >>> with warnings.catch_warnings(action="error", category=DualformWarning):
    ...     model = train(*load_iris(return_X_y=True), method="svm", grid={"gamma": 0.25})
    """

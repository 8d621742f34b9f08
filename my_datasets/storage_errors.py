"""What a bucket's client raised, as an error that says what to do."""

from my_datasets.errors import Archived, Refused, StorageError

_OF_CREDENTIALS = (
    "InvalidAccessKeyId",
    "SignatureDoesNotMatch",
    "ExpiredToken",
    "InvalidToken",
    "TokenRefreshRequired",
)


def s3_code(error: BaseException) -> str:
    """s3fs raises a built-in error from that of botocore, which has S3's own code."""
    response = getattr(error.__cause__, "response", None)
    return str(response.get("Error", {}).get("Code", "")) if isinstance(response, dict) else ""


def storage_error(url: str, error: Exception) -> StorageError:
    code = s3_code(error)
    said = f"{type(error).__name__}: {error}"
    if code == "InvalidObjectState":
        return Archived(
            f"{url} is archived, and cannot be read until it is restored. Restore it, or leave it out with --exclude."
        )
    if code in _OF_CREDENTIALS or "Credentials" in type(error).__name__ or getattr(error, "code", None) == 401:
        return StorageError(f"{url} cannot be reached without valid credentials ({said}). Set or renew them.")
    if isinstance(error, PermissionError) or str(error).startswith("Forbidden"):  # The second is gcsfs's.
        return Refused(
            f"{url} cannot be reached: access is denied ({said}). Ask for permission, or use another account."
        )
    return StorageError(f"{url} cannot be reached ({said}). Check the connection, and try again.")

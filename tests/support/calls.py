"""Short forms of the commonest requests."""

from urllib.parse import quote


def segment(text):
    return quote(text, safe="")


def post(client, user_id, *book_ids, **fields):
    response = client.post("/interactions", json=[{"user_id": user_id, "book_id": book, **fields} for book in book_ids])
    assert response.status_code == 200, response.text


def get(client, path, **params):
    response = client.get(path, params=params)
    assert response.status_code == 200, response.text
    return response.json()


def ids(answer):
    return [item["book_id"] for item in answer["items"]]


def recommended(client, user_id, **params):
    return ids(get(client, f"/recommend/{segment(user_id)}", **params))


def refusal(response, status=422):
    """The problem document's detail."""
    assert (response.status_code, response.headers["content-type"]) == (status, "application/problem+json"), (
        response.text
    )
    assert response.json()["status"] == status
    return response.json()["detail"]

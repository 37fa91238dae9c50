def refused(response, status, code, *words):
    """Checks that the response is this problem document, with these words in its detail, and gives it."""
    problem = response.json()
    assert (response.status_code, problem.get("code")) == (status, code), response.text
    assert response.headers["content-type"] == "application/problem+json"
    for word in words:
        assert word in problem["detail"]
    return problem

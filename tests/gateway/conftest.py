import pytest
from harness import Gateway
from provider import PATHS, Provider


@pytest.fixture(scope="session")
def _provider():
    with Provider() as provider:
        yield provider
        provider.shutdown()


@pytest.fixture
def provider(_provider):
    _provider.reset()
    return _provider


@pytest.fixture
def start(tmp_path, provider):
    """Starts gateways of the test's own."""
    gateways = []

    def start(*options, upstream=f"{provider.url}/v1", **settings):
        gateways.append(Gateway(tmp_path / str(len(gateways)), upstream, *options, **settings))
        return gateways[-1]

    yield start
    for gateway in gateways:
        gateway.kill()
        print(gateway.log.read_text()[-3000:])


@pytest.fixture
def gateway(start):
    return start()


@pytest.fixture(scope="session")
def shared(tmp_path_factory, _provider):
    """One gateway, for the tests that do not look into its store."""
    gateway = Gateway(tmp_path_factory.mktemp("shared") / "gateway", _provider.url)
    yield gateway
    gateway.kill()


@pytest.fixture(params=PATHS)
def dialect(request):
    return request.param


@pytest.fixture(params=[False, True], ids=["whole", "streamed"])
def stream(request):
    return request.param

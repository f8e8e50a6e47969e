from hpnet.inference.model import Model
from hpnet_service.metrics import Metrics


def test_an_image_that_is_handed_on_counts_for_each_route_that_ran(bundle):
    metrics = Metrics()
    observe = metrics.observer(Model.load(bundle, "cpu").bundle.manifest)
    for stage, images in (("hpnet", 4), ("cheap", 3), ("costly", 2)):
        observe(stage, range(images), 0.001)
    lines = metrics.render().decode().splitlines()
    assert [line for line in lines if line.startswith("hpnet_route_images_total")] == [
        'hpnet_route_images_total{route="cheap"} 3.0',
        'hpnet_route_images_total{route="costly"} 2.0',
    ]
    assert 'hpnet_route_cost_total{route="costly"} 2.0' in lines

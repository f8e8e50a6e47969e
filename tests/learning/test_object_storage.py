from hpnet.bundle.locations import locate


def test_the_learner_publishes_to_a_bucket_and_the_server_takes_it_up(site_with, bucket, tmp_path):
    site = site_with(models_dir=f"{bucket}/models")
    site.with_settings(models_dir=locate(f"{bucket}/models"))
    learnt = site.taught().status["rounds"][-1]["bundle"]
    assert site.model["trained"] and site.server.admin.get("/admin/models").json() == [learnt]
    assert f"models/{learnt}/manifest.json" in bucket.objects()
    assert not (tmp_path / "models").exists()

"""`foveal export`, against each library's own preprocessing and outputs."""

import json

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
import torchvision
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from torchvision import transforms
from torchvision.transforms import v2

import foveal
import harness
from exporters import mask_ious
from foveal._export import from_torchvision, from_transformers
from foveal._export.transforms import input_rounding, read_transform
from harness import DATA, EXAMPLE, needs_data, noise
from peers import PILLOW

IMAGE = EXAMPLE / "images" / "part-1.jpg"
NORMALIZE = transforms.Normalize([0.4, 0.5, 0.6], [0.2, 0.3, 0.25])
sizes = st.tuples(st.integers(20, 300), st.integers(20, 300))


def small_classifier():
    torch.manual_seed(0)
    layers = torch.nn.Conv2d(3, 4, 3), torch.nn.BatchNorm2d(4), torch.nn.AdaptiveAvgPool2d(1)
    return torch.nn.Sequential(*layers, torch.nn.Flatten())


@pytest.mark.pillow
@pytest.mark.parametrize(
    "steps",
    [
        [transforms.Resize(40), transforms.CenterCrop(33), transforms.ToTensor(), NORMALIZE],
        [transforms.Resize((30, 50), transforms.InterpolationMode.BICUBIC), transforms.ToTensor()],
        [transforms.Resize((40, 40)), transforms.CenterCrop((20, 30)), transforms.ToTensor()],
        [transforms.Resize(60, max_size=91), transforms.ToTensor()],
        [transforms.Grayscale(), transforms.Resize(25), transforms.ToTensor()],
        [v2.Resize(40), v2.CenterCrop(32), v2.ToImage(), v2.ToDtype(torch.float32, scale=True)],
        [torchvision.models.ResNet50_Weights.DEFAULT.transforms()],
    ],
)
@settings(max_examples=15)
@given(size=sizes)
def test_a_transform_becomes_keys_that_equal_it(steps, size):
    transform, image = transforms.Compose(steps), Image.fromarray(noise(*size))
    ours = foveal.Preprocessor(preprocess=read_transform(transform), pillow=PILLOW)(image)
    np.testing.assert_allclose(ours[0], transform(image), rtol=0, atol=1e-6)


@pytest.mark.pillow
@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("Detr", {"size": {"shortest_edge": 80, "longest_edge": 133}}),
        ("ConvNext", {"size": {"shortest_edge": 56}, "crop_pct": 0.875}),
        ("ViT", {"size": {"height": 40, "width": 48}}),
        ("CLIP", {"size": {"shortest_edge": 32}, "crop_size": {"height": 35, "width": 29}}),
    ],
)
@given(size=sizes)
def test_a_processor_becomes_keys_that_equal_it(kind, options, size):
    import transformers

    processor = getattr(transformers, f"{kind}ImageProcessorPil")(**options)
    source = from_transformers.describe(torch.nn.Identity(), kind, processor)
    image = Image.fromarray(noise(*size))
    ours = foveal.Preprocessor(preprocess=source.preprocess, pillow=PILLOW)(image)
    np.testing.assert_allclose(ours[0], source.transform(image), rtol=0, atol=1e-5)


@settings(max_examples=500)
@given(size=st.tuples(st.integers(50, 6000), st.integers(50, 6000)))
def test_detrs_sizes(size):
    from transformers.image_transforms import get_size_with_aspect_ratio

    geometry = foveal.Preprocessor(fit="short-side", short_side=800, max_side=1333).geometry(size)
    assert geometry.tensor[::-1] == get_size_with_aspect_ratio(size[::-1], 800, 1333)


TO_FLOAT = v2.ToDtype(torch.float32, scale=True)


@pytest.mark.parametrize(
    "steps",
    [
        [
            v2.ToDtype(torch.uint8, scale=True),
            v2.Resize(40),
            v2.CenterCrop(32),
            TO_FLOAT,
            NORMALIZE,
        ],
        [TO_FLOAT, v2.Resize((30, 50)), NORMALIZE, v2.ToPureTensor()],
        [TO_FLOAT, NORMALIZE, v2.Resize(33, antialias=False)],
        [v2.Resize(40, v2.InterpolationMode.BICUBIC), TO_FLOAT],
    ],
)
@settings(max_examples=15)
@given(size=sizes)
def test_a_resize_of_a_tensor_becomes_keys_that_differ_only_by_rounding(steps, size):
    transform, image = v2.Compose([v2.ToImage(), *steps]), Image.fromarray(noise(*size))
    ours = foveal.Preprocessor(preprocess=read_transform(transform), pillow=12)(image)
    np.testing.assert_allclose(
        ours[0], transform(image), rtol=0, atol=input_rounding(transform) + 1e-5
    )


def test_a_resize_after_to_tensor_rounds_no_pixel(tmp_path):
    transform = transforms.Compose([transforms.ToTensor(), transforms.Resize((40, 40))])
    assert foveal.export(small_classifier(), tmp_path / "a.onnx", transform=transform).agrees
    image = Image.fromarray(noise(311, 173))
    ours = foveal.Preprocessor(tmp_path / "a.toml")(image)
    np.testing.assert_allclose(ours[0], transform(image), rtol=0, atol=0.01 / 255)


def test_a_v2_transform_is_exported(tmp_path):
    transform = v2.Compose([v2.ToImage(), v2.Resize((40, 40)), TO_FLOAT, NORMALIZE])
    done = foveal.export(small_classifier(), tmp_path, transform=transform)
    assert done.agrees and len(done.checks) == 3, done


def seeded_detector(name, **options):
    """Its batch normalisation has seen the image, so that its scores differ."""
    torch.manual_seed(0)
    detector = torchvision.models.get_model(name, weights_backbone=None, num_classes=3, **options)
    for layer in detector.modules():
        layer.momentum = 1.0
    image = transforms.ToTensor()(Image.open(IMAGE).convert("RGB"))
    target = {"boxes": torch.tensor([[9.0, 9, 99, 99]]), "labels": torch.tensor([1])}
    target["masks"] = torch.ones(1, *image.shape[1:], dtype=torch.uint8)
    with torch.no_grad():
        detector.train()([image, image.flip(2)], [target, target])
    return detector.eval(), image


SMALL = {"min_size": 96, "max_size": 160}
FEW = {"box_detections_per_img": 5, "rpn_post_nms_top_n_test": 20}


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("fasterrcnn_mobilenet_v3_large_320_fpn", SMALL | FEW),
        pytest.param("maskrcnn_resnet50_fpn", SMALL | FEW, marks=pytest.mark.slow),
        pytest.param(
            "ssdlite320_mobilenet_v3_large", {"detections_per_img": 5}, marks=pytest.mark.slow
        ),
        pytest.param(
            "retinanet_resnet50_fpn",
            SMALL | {"detections_per_img": 5, "score_thresh": 0.001},
            marks=pytest.mark.slow,
        ),
        pytest.param(
            "fcos_resnet50_fpn",
            SMALL | {"detections_per_img": 5, "score_thresh": 0.001},
            marks=pytest.mark.slow,
        ),
    ],
)
def test_a_torchvision_detector(tmp_path, name, options):
    detector, image = seeded_detector(name, **options)
    done = foveal.export(detector, tmp_path, image=IMAGE, labels=["background", "a", "b"])
    assert done.agrees, done
    with torch.no_grad():
        [theirs] = detector([image])
    ours = foveal.Pipeline(done.recipe, score=float(theirs["scores"].min()) * 0.999)(IMAGE)
    errors = np.abs(ours.boxes[:, None] - theirs["boxes"].numpy()).max(axis=2)
    if "masks" not in theirs:
        assert ours.class_ids.tolist() == theirs["labels"].tolist() != []
        assert errors.diagonal().max() <= 0.05
        return
    # Noise of 2e-6 in the image moves this seeded model's own boxes by 0.1 px, and two scores
    # nearly tie. So its boxes are paired, and held to the limit of the export's own check.
    pairs = errors.argmin(axis=0)
    assert sorted(pairs) == list(range(len(ours.boxes))) and errors.min(axis=0).max() <= 0.5
    assert ours.class_ids[pairs].tolist() == theirs["labels"].tolist()
    ious = mask_ious(ours.masks[pairs], (theirs["masks"][:, 0] > 0.5).numpy())
    # One that PyTorch pastes a pixel further overlaps less.
    assert np.median(ious) >= 0.99 and ours.masks.any()


def test_a_wrong_mask_fails_the_check_although_its_box_has_moved():
    from foveal._export.agreement import _same_list

    def found(left, mask):
        return [np.float32([[left, 1, left + 28, 29]]), np.ones(1), np.ones(1), mask]

    full = np.ones((1, 1, 40, 40))
    assert _same_list("outputs", found(2.99, full), found(3.01, full)).agrees
    assert not _same_list("outputs", found(2.99, 0 * full), found(3.01, full)).agrees


def test_a_module_is_exported_with_a_dynamic_batch(tmp_path):
    module = small_classifier()
    transform = transforms.Compose([transforms.Resize(40), transforms.ToTensor(), NORMALIZE])
    labels = ["1 a", "b", "b", "ü"]
    done = foveal.export(module, tmp_path / "new" / "m.onnx", transform=transform, labels=labels)
    assert [(one.name, one.agrees) for one in done.checks] == [
        ("input", True),
        ("outputs", True),
        ("top class", True),
    ]
    assert module.training
    assert sorted(file.name for file in done.model.parent.iterdir()) == [
        "m.labels.json",
        "m.onnx",
        "m.toml",
    ]
    onnx.checker.check_model(done.model, full_check=True)
    assert onnx.load(done.model).ir_version == 8
    assert b".py" not in done.model.read_bytes()
    batch = torch.rand(3, 3, 20, 31)
    [outputs] = onnxruntime.InferenceSession(done.model).run(None, {"image": batch.numpy()})
    np.testing.assert_allclose(outputs, module.eval()(batch).detach(), atol=1e-5)
    [result] = harness.results(done.model.parent.rename(tmp_path / "moved") / "m.toml", IMAGE)
    assert sorted(one["label"] for one in result["classes"]) == labels


def test_keys_that_differ_from_the_transform_do_not_agree(tmp_path):
    transform = transforms.Compose([transforms.Resize((32, 32)), transforms.ToTensor()])
    done = foveal.export(small_classifier(), tmp_path, transform=transform, resize="opencv-linear")
    assert not done.agrees
    assert "input      DIFFERS" in str(done)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({}, "nothing says how"),
        ({"transform": transforms.RandomResizedCrop(8)}, "RandomResizedCrop"),
        ({"transform": v2.Compose([v2.Resize(9), v2.Resize(8)])}, "one Resize"),
        (
            {"preset": "yolox", "channels": "gray"},
            r"does not run on an input of \(1, 1, 416, 416\)",
        ),
        ({"preset": "torchvision", "labels": ["one"]}, "4 classes, but there are 1 labels"),
        ({"transform": transforms.Resize(8)}, "must end in a tensor"),
        ({"model": "inception_v3", "weights": IMAGE}, "transform_input"),
        ({"model": "mobilenet_v22"}, "did you mean mobilenet_v2"),
        ({"model": "resnet18", "weights": "BEST"}, "IMAGENET1K_V1"),
        ({"model": "resnet18", "weights": IMAGE}, "no state_dict"),
        ({"model": "raft_small"}, "segmenters and detectors"),
    ],
)
def test_what_cannot_be_exported_is_refused_and_leaves_no_file(tmp_path, arguments, words):
    with pytest.raises(foveal.Error, match=words):
        foveal.export(**{"model": small_classifier(), "output": tmp_path, **arguments})
    assert not list(tmp_path.iterdir())


def test_grey_after_a_resize_is_compared_on_the_colour_image(tmp_path):
    steps = [transforms.Resize((64, 64)), transforms.Grayscale(), transforms.ToTensor()]
    done = foveal.export(torch.nn.Conv2d(1, 1, 1), tmp_path, transform=transforms.Compose(steps))
    assert not done.checks[0].agrees


@torch.no_grad()
def test_a_transformers_segmenter_gives_its_librarys_mask(tmp_path):
    import transformers

    torch.manual_seed(0)
    sizes = {"depths": [1] * 4, "hidden_sizes": [8, 16, 20, 32], "decoder_hidden_size": 16}
    config = transformers.SegformerConfig(num_labels=5, initializer_range=0.5, **sizes)
    module = transformers.SegformerForSemanticSegmentation(config).eval()
    # Its own statistics centre the features, so that several classes win somewhere.
    module.decode_head.batch_norm.momentum = 1
    module.train()(torch.randn(2, 3, 96, 128))
    module.eval().save_pretrained(tmp_path / "source")
    size = {"size": {"height": 96, "width": 128}}
    (tmp_path / "source" / "preprocessor_config.json").write_text(
        json.dumps({"image_processor_type": "SegformerImageProcessor"} | size)
    )
    processor = transformers.AutoImageProcessor.from_pretrained(tmp_path / "source", backend="pil")
    done = foveal.export(tmp_path / "source", tmp_path / "out")
    assert "multi_label = false" in done.recipe.read_text()

    image = Image.open(EXAMPLE / "images" / "part-1.jpg").resize((501, 333))
    outputs = module(**processor(image, return_tensors="pt"))
    [theirs] = processor.post_process_semantic_segmentation(outputs, [image.size[::-1]])
    assert len(theirs.unique()) > 2
    # The runtimes round apart, which decides a few ties.
    assert (foveal.Pipeline(done.recipe)(image).mask != theirs.numpy()).sum() <= 5


def test_one_logit_gets_a_sigmoid(tmp_path):
    import timm

    module = timm.create_model("test_convnext", num_classes=1, in_chans=3).eval()
    done = foveal.export(module, tmp_path)
    logit = foveal.Pipeline(done.recipe, type="raw")(IMAGE).outputs["output"].item()
    assert done.agrees
    assert foveal.Pipeline(done.recipe)(IMAGE).scores == pytest.approx(1 / (1 + np.exp(-logit)))


@pytest.mark.filterwarnings("ignore::foveal.FovealWarning")
def test_checkpoints_as_people_save_them(tmp_path):
    import safetensors.torch

    def load(file):
        return from_torchvision.load("squeezenet1_1", str(tmp_path / file))

    state = torchvision.models.squeezenet1_1(num_classes=7).state_dict()
    safetensors.torch.save_file(state, tmp_path / "a.safetensors")
    wrapped = {f"module.{key}": value for key, value in state.items()}
    torch.save(
        {"epoch": 3, "state_dict": {**wrapped, "aux_head.bias": torch.ones(2)}}, tmp_path / "b.pt"
    )
    for source in load("a.safetensors"), load("b.pt"):
        torch.testing.assert_close(source.module.state_dict(), state, rtol=0, atol=0)
        assert source.labels is None
    torch.save({}, tmp_path / "none")
    (tmp_path / "empty").touch()
    (tmp_path / "text").write_text("weights")
    for file in ("none", "empty", "text"):
        with pytest.raises(foveal.ModelError, match="no state_dict of squeezenet1_1"):
            load(file)


def test_the_command_exports_torchvisions_mobilenet_v2(tmp_path):
    torch.manual_seed(0)
    module = torchvision.models.mobilenet_v2(num_classes=10)
    # With the initial statistics every output would be 0, and any export would agree.
    for layer in module.modules():
        layer.momentum = 1.0
    with torch.no_grad():
        module(torch.randn(4, 3, 96, 96))
        torch.save(module.state_dict(), tmp_path / "weights.pt")
        transform = torchvision.models.MobileNet_V2_Weights.DEFAULT.transforms()
        expected = module.eval()(transform(Image.open(IMAGE))[None]).numpy()
    flags = ["--weights", tmp_path / "weights.pt", "-o", tmp_path, "--image", IMAGE, "--json"]
    done = harness.foveal("export", "mobilenet_v2", *flags)
    assert done.status == 0, done.out + done.err
    assert done.lines[0]["agrees"]
    outputs = foveal.Pipeline(done.lines[0]["recipe"], type="raw")(IMAGE).outputs["output"]
    assert expected.std() > 0.01
    np.testing.assert_allclose(outputs, expected, rtol=0, atol=1e-4)


def photographs():
    return [
        (path, Image.fromarray(foveal.read_image(path)).convert("RGB"))
        for path in sorted((DATA / "photos").iterdir())
    ]


def exported(name, folder):
    done = harness.foveal("export", name, "-o", folder, "--json", timeout=900)
    assert done.status == 0, done.out + done.err
    recipe = json.loads(done.out)["recipe"]
    return foveal.Pipeline(recipe), foveal.Preprocessor(recipe)


@pytest.mark.slow
@needs_data
@torch.no_grad()
def test_timms_resnet(tmp_path):
    import timm

    pipeline, preprocessor = exported("timm/resnet18.a1_in1k", tmp_path)
    module = timm.create_model("resnet18.a1_in1k", pretrained=True).eval()
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(module))
    for path, image in photographs():
        tensor = transform(image)[None]
        np.testing.assert_allclose(preprocessor(path), tensor, rtol=0, atol=1e-5)
        assert pipeline(path).class_ids[0] == module(tensor).argmax()
    assert pipeline(DATA / "photos" / "coffee.png").labels[0] == "espresso"


@pytest.mark.slow
@needs_data
@torch.no_grad()
def test_transformers_resnet(tmp_path):
    from transformers import AutoImageProcessor, AutoModelForImageClassification

    name = "microsoft/resnet-50"
    pipeline, preprocessor = exported(name, tmp_path)
    module = AutoModelForImageClassification.from_pretrained(name)
    processor = AutoImageProcessor.from_pretrained(name, backend="pil")
    for path, image in photographs():
        inputs = processor(image, return_tensors="pt")
        np.testing.assert_allclose(preprocessor(path), inputs["pixel_values"], rtol=0, atol=1e-5)
        top = int(module(**inputs).logits.argmax())
        assert pipeline(path).labels[0] == module.config.id2label[top]


@pytest.mark.slow
@needs_data
@torch.no_grad()
def test_transformers_detr(tmp_path):
    from transformers import AutoImageProcessor, AutoModelForObjectDetection

    name = "facebook/detr-resnet-50"
    pipeline, preprocessor = exported(name, tmp_path)
    module = AutoModelForObjectDetection.from_pretrained(name)
    processor = AutoImageProcessor.from_pretrained(name, backend="pil")
    count = 0
    for path, image in photographs():
        inputs = processor(image, return_tensors="pt")
        np.testing.assert_allclose(preprocessor(path), inputs["pixel_values"], rtol=0, atol=1e-5)
        [found] = processor.post_process_object_detection(module(**inputs), 0.5, [image.size[::-1]])
        order = found["scores"].argsort(descending=True)
        result = pipeline(path)
        assert result.labels == [module.config.id2label[int(i)] for i in found["labels"][order]]
        np.testing.assert_allclose(result.scores, found["scores"][order], atol=0.002)
        boxes = found["boxes"][order].numpy().clip(0, image.size * 2)
        np.testing.assert_allclose(result.boxes, boxes, rtol=0, atol=0.5)
        count += len(boxes)
    assert count > 5

#pragma once

// Each kind of decoder has a function that settles its options, and one that makes it.

#include "decode/settler.h"

namespace foveal {

void settle_classify(Settler& settler);
std::unique_ptr<Decoder> make_classify_decoder(const DecodeContext& context);

void settle_yolo(Settler& settler);
std::unique_ptr<Decoder> make_yolo_decoder(const DecodeContext& context);

void settle_split_yolo(Settler& settler);
std::unique_ptr<Decoder> make_split_yolo_decoder(const DecodeContext& context);

/// Whether the chosen outputs are one map for each stride, which it then notes.
bool find_grid_maps(Settler& settler);
void settle_grid_maps(Settler& settler);
std::unique_ptr<Decoder> make_grid_maps_decoder(const DecodeContext& context);

void settle_yolox(Settler& settler);
std::unique_ptr<Decoder> make_yolox_decoder(const DecodeContext& context);

void settle_boxes_scores(Settler& settler);
std::unique_ptr<Decoder> make_boxes_scores_decoder(const DecodeContext& context);

void settle_detr(Settler& settler);
std::unique_ptr<Decoder> make_detr_decoder(const DecodeContext& context);

void settle_segment(Settler& settler);
std::unique_ptr<Decoder> make_segment_decoder(const DecodeContext& context);

void settle_ssd(Settler& settler);
std::unique_ptr<Decoder> make_ssd_decoder(const DecodeContext& context);

void settle_raw(Settler& settler);
std::unique_ptr<Decoder> make_raw_decoder(const DecodeContext& context);

}  // namespace foveal

foveal_test(results draw_test.cc font_test.cc)

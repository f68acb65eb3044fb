"""The two shaders: a picture with depth, and points that show only the side that was photographed."""

from functools import cache

import gpu
from gpu.types import GPUShader

from .. import compat


@cache
def picture() -> GPUShader:
    """Fills the view. The texture holds sRGB and a depth, which `depthTerms` turns into Blender's."""
    info = gpu.types.GPUShaderCreateInfo()
    info.vertex_in(0, "VEC2", "corner")
    info.vertex_out(_between("roomreel_picture", "VEC2", "place"))
    info.sampler(0, "FLOAT_2D", "planes")
    info.push_constant("VEC2", "depthTerms")
    info.fragment_out(0, "VEC4", "result")
    compat.let_shader_write_depth(info)
    info.vertex_source("void main() { place = 0.5 + vec2(0.5, -0.5) * corner; gl_Position = vec4(corner, 0.0, 1.0); }")
    info.fragment_source("""
        void main() {
            vec4 found = texture(planes, place);
            vec3 curved = pow((found.rgb + 0.055) / 1.055, vec3(2.4));
            result = vec4(mix(found.rgb / 12.92, curved, step(vec3(0.04045), found.rgb)), 1.0);
            float depth = 0.5 + 0.5 * (depthTerms.x + depthTerms.y / max(found.a, 1e-4));
            gl_FragDepth = found.a > 0.0 ? clamp(depth, 0.0, 0.999999) : 0.999999;
        }""")
    return gpu.shader.create_from_info(info)


@cache
def points() -> GPUShader:
    """`eye` is a position, or with a w of 0 a direction. `size` is in pixels at a clip w of 1."""
    info = gpu.types.GPUShaderCreateInfo()
    info.vertex_in(0, "VEC3", "position")
    info.vertex_in(1, "VEC4", "colour")
    info.vertex_in(2, "VEC3", "facing")
    info.vertex_out(_between("roomreel_points", "VEC4", "shade"))
    info.push_constant("MAT4", "clipFromHome")
    info.push_constant("VEC4", "eye")
    info.push_constant("FLOAT", "size")
    info.fragment_out(0, "VEC4", "result")
    info.vertex_source("""
        void main() {
            bool away = dot(facing, eye.xyz - position * eye.w) < 0.0;
            gl_Position = away ? vec4(2.0, 2.0, 2.0, 1.0) : clipFromHome * vec4(position, 1.0);
            gl_PointSize = clamp(size / gl_Position.w, 2.0, 9.0);
            shade = colour;
        }""")
    info.fragment_source("void main() { result = shade; }")
    return gpu.shader.create_from_info(info)


def _between(name: str, kind: str, variable: str) -> object:
    interface = gpu.types.GPUStageInterfaceInfo(name)
    interface.smooth(kind, variable)
    return interface

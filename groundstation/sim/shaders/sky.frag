uniform sampler2D picture;
uniform vec3 toward_sun;
uniform float cloud_drift;
in vec3 ray;
out vec3 pixel;

void main() {
    vec3 direction = normalize(ray);
    vec2 spot = vec2(atan(direction.y, direction.x) / 6.283185, clamp(direction.z, 0.002, 0.998));
    spot.x += cloud_drift * step(0.06, spot.y);  // The hills lie below this, and stay.
    float glare = pow(max(dot(direction, toward_sun), 0.0), 120.0);
    pixel = textureLod(picture, spot, 0.0).rgb + glare * vec3(0.6, 0.5, 0.3);
}
